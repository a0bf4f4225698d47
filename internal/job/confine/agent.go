package confine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/catalog"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// Agent is a job's harness, as it is about to be run.
type Agent struct {
	Baseline harness.Baseline
	Request  harness.Request
	// Env is what its profile sets, which the user has thereby given it.
	Env map[string]string
}

// clis lists the harnesses whose CLIs it runs.
func (a Agent) clis() []harness.Baseline {
	if a.Baseline.Name == "" {
		return nil
	}
	return catalog.Behind(a.Baseline, a.Request.Command)
}

// folders lists those that it writes as it runs. A program that is no known CLI gets those that exist under its own name.
func (a Agent) folders(host harness.Host) (folders []string) {
	for _, b := range a.clis() {
		folders = append(folders, b.Folders(host)...)
	}
	// These run other programs, and their folders hold the user's own settings or credentials.
	runners := strings.Fields("env sh bash zsh fish ssh git gh docker podman node npm npx bun bunx deno python python3 pipx uv uvx cargo go aws synlynk run exec")
	i := slices.IndexFunc(a.Request.Command, func(word string) bool {
		return !slices.Contains(runners, filepath.Base(word)) && !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= {")
	})
	if len(folders) > 0 || i < 0 || !programName().MatchString(filepath.Base(a.Request.Command[i])) {
		return folders
	}
	name := filepath.Base(a.Request.Command[i])
	return slices.DeleteFunc([]string{
		filepath.Join(host.Getenv("HOME"), "."+name), filepath.Join(host.XDG("XDG_CONFIG_HOME", ".config"), name), filepath.Join(host.XDG("XDG_CACHE_HOME", ".cache"), name),
		filepath.Join(host.XDG("XDG_DATA_HOME", ".local/share"), name), filepath.Join(host.XDG("XDG_STATE_HOME", ".local/state"), name),
	}, func(dir string) bool { return !exists(dir + "/") })
}

var programName = plain.Pattern(`^\w[\w-]*$`)

// logins lists the files that may hold its own.
func (a Agent) logins(host harness.Host) (files []string) {
	for _, b := range a.clis() {
		files = append(files, found(b.Paths(host, slices.Concat(b.Guard.Logins, b.Guard.Keys, b.Guard.Settings)))...)
	}
	return files
}

// pathsOfProfile lists the files that its profile's variables name, such as a service account's key.
func (a Agent) pathsOfProfile() []string {
	return slices.DeleteFunc(resolved(slices.Collect(maps.Values(a.Env))...), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.IsDir()
	})
}

func (a Agent) clouds(host harness.Host) (clouds []harness.Cloud) {
	request := a.Request
	if len(a.Baseline.Program) == 0 { // the command's words are not the CLI's own
		request = harness.Request{}
	}
	for _, b := range a.clis() {
		if b.Guard.Clouds != nil {
			clouds = append(clouds, b.Guard.Clouds(request, host)...)
		}
	}
	return clouds
}

func (a Agent) sockets(host harness.Host) []string {
	if a.Baseline.Guard.Sockets == nil {
		return nil
	}
	return a.Baseline.Guard.Sockets(host)
}

// settings lists the files that steer its later runs, whether or not they exist.
func (a Agent) settings(host harness.Host) (files []string) {
	for _, b := range a.clis() {
		files = append(files, b.Paths(host, b.Guard.Settings)...)
	}
	return files
}

// settingsName reports whether its settings name a variable, as they do for the key of a provider that the user has added.
func (a Agent) settingsName(host harness.Host, variable string) bool {
	return slices.ContainsFunc(a.settings(host), func(path string) bool {
		file, _ := safefile.Read(path, safefile.MaxDocument) // one that cannot be read names nothing
		return strings.Contains(file.Text, variable)
	})
}

// RecordSettings notes in a file how the agent's settings stand. They lie in a folder that it must be able to write.
func (a Agent) RecordSettings(host harness.Host, record string) error {
	hashes := map[string]string{}
	for _, path := range a.settings(host) {
		hashes[path] = hashOf(path)
	}
	if len(hashes) == 0 || exists(record) {
		return nil
	}
	raw, _ := json.Marshal(hashes) // it always encodes
	return os.WriteFile(record, raw, 0o600)
}

// ChangedSettings lists the files that are no longer as RecordSettings found them.
func ChangedSettings(record string) (paths []string) {
	var hashes map[string]string
	if raw, err := os.ReadFile(record); err != nil || json.Unmarshal(raw, &hashes) != nil { // its harness has none, or never started
		return nil
	}
	maps.DeleteFunc(hashes, func(path, hash string) bool { return hashOf(path) == hash })
	return slices.Sorted(maps.Keys(hashes))
}

func hashOf(path string) string {
	file, _ := safefile.Read(path, safefile.MaxDocument) // one that is missing or cannot be read counts as empty
	return fmt.Sprintf("%x", sha256.Sum256([]byte(file.Text)))
}
