package rig

import (
	"os"
	"path/filepath"
)

const raceLog = "race-report"

// raceOptions sends the race detector's reports to files in dir, since nobody
// sees a detached process's stderr or exit code. A build without the detector ignores it.
func raceOptions(dir string) string {
	return `GORACE=atexit_sleep_ms=0 log_path="` + filepath.Join(dir, raceLog) + `"`
}

// Races is what the race detector has reported in any process started with Environ(dir).
func Races(dir string) (reports string) {
	entries, _ := os.ReadDir(dir) // a test may have removed it
	for _, e := range entries {
		if ours, _ := filepath.Match(raceLog+".*", e.Name()); ours {
			text, _ := os.ReadFile(filepath.Join(dir, e.Name())) // its name alone fails the test
			reports += e.Name() + ":\n" + string(text)
		}
	}
	return reports
}
