// Command synlynk-fleet runs synlynk's jobs on a pool of machines, through Temporal.
package main

import (
	"os"

	"github.com/synlynk/synlynk/internal/cli/fleetcli"
)

func main() { os.Exit(fleetcli.Main()) }
