package guard

import (
	"context"
	"errors"
	"sync"
)

// Supported tries Seatbelt, once for each process. It is deprecated, and does not start inside another sandbox.
func Supported() Support { return supported() }

var supported = sync.OnceValue(func() Support {
	if err := Prove(context.Background()); err != nil {
		return Support{Why: "Seatbelt does not work here: " + err.Error()}
	}
	return Support{Mechanism: Seatbelt, Gaps: []string{"signalling your processes", "asking the keychain", "connecting to a socket in /tmp"}}
})

func frontOf(p Policy) ([]string, error) {
	return append([]string{"/usr/bin/sandbox-exec"}, SeatbeltArgs(p)...), nil
}

// Enter is for Linux.
func Enter([]string) error { return errors.New(EnterCommand + " is for Linux") }
