package guard

import (
	"fmt"
	"strings"
)

// SeatbeltArgs states a policy as the arguments of macOS's sandbox-exec. Later rules win, and the paths go as parameters, so none is read as a rule.
func SeatbeltArgs(p Policy) []string {
	var parameters []string
	filters := func(kind string, paths []string, form string) (text string) {
		for i, path := range paths {
			name := fmt.Sprint(kind, i)
			parameters = append(parameters, "-D", name+"="+path)
			text += " " + fmt.Sprintf(form, `(subpath (param "`+name+`"))`)
		}
		return text
	}
	profile := []string{
		"(version 1)", "(allow default)", "(deny file-write*)",
		`(allow file-write* (subpath "/dev")` + filters("WRITE", p.Write, "%s") + ")",
		`(deny network-outbound (remote unix-socket (subpath "/")))`,
		// Names are looked up through the first. Seatbelt cannot tell whose a socket is, so the command's own are known by their folders.
		`(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder"))` +
			filters("SOCKET", p.Sockets, "(remote unix-socket %s)") + filters("OWN", p.Write, "(remote unix-socket %s)") + ")",
	}
	if len(p.Hidden) > 0 { // a rule with no filter would deny all
		profile = append(profile, "(deny file-read-data file-write*"+filters("HIDDEN", p.Hidden, "%s")+")")
	}
	return append(parameters, "-p", strings.Join(profile, "\n"), "--")
}
