package worker

import (
	"regexp"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/harness"
	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/secret"
	"github.com/synlynk/synlynk/internal/store"
)

// masks is the environment whose secrets must not leave the worker: its own, and an agent's profile's.
func (w *Worker) masks(agent string) []string {
	profile, _ := w.Project.Profile(agent) // one that cannot be read has run nothing
	env := slices.Concat(w.Project.Env.WithAll(profile.Env), w.Project.Env, w.withheld)
	for _, entry := range env { // a log is masked a line at a time
		if name, value, _ := strings.Cut(entry, "="); strings.Contains(value, "\n") {
			for line := range strings.Lines(value) {
				env = append(env, name+"="+strings.TrimSpace(line))
			}
		}
	}
	return env
}

// shareable is a job with nothing of this machine in it: no path, no process and no secret.
func (w *Worker) shareable(j store.Job) store.Job {
	env := w.masks(j.Agent)
	j.Worker, j.Task, j.Worktree, j.Log, j.SupervisorPID, j.FilesChanged = w.Name, "", "", "", 0, nil
	j.Detail, j.Result, j.LastAction = secret.Text(j.Detail, env), secret.Text(j.Result, env), secret.Text(j.LastAction, env)
	if j.LeftUncommitted = j.LeftUncommitted[:min(len(j.LeftUncommitted), 20)]; j.Verify != nil {
		check := *j.Verify
		check.Output, check.Log = secret.Text(check.Output, env), ""
		j.Verify = &check
	}
	return j
}

// brief is a shareable job that is small enough for a workflow's history.
func (w *Worker) brief(j store.Job) store.Job { return abridge(w.shareable(j)) }

func abridge(j store.Job) store.Job {
	if j.Result, j.Detail = plain.Cut(j.Result, 200), plain.Cut(j.Detail, 1000); j.Verify != nil {
		check := *j.Verify
		check.Output, check.Command = "", plain.Cut(check.Command, 200)
		j.Verify = &check
	}
	return j
}

// masker passes events on with their secrets masked. It joins streamed text
// into whole lines first, since a secret may come in pieces.
type masker struct {
	env     []string
	emit    func(harness.Event)
	pending harness.Event
	line    strings.Builder
	inKey   map[harness.Kind]bool // the streams that are in the middle of a private key
}

// maxLine is how much streamed text is held back for its line's end.
const maxLine = 1 << 20

func (m *masker) add(e harness.Event) {
	if !e.Delta {
		// These arrive at any moment, even between two pieces of a word.
		if !slices.Contains([]harness.Kind{harness.Stderr, harness.Usage, harness.Note}, e.Kind) {
			m.flush()
		}
		m.pass(e)
		return
	}
	if e.Kind != m.pending.Kind {
		m.flush()
	}
	end := strings.LastIndexByte(e.Text, '\n') + 1
	m.pending = e
	if m.line.WriteString(e.Text[:end]); end > 0 || m.line.Len() > maxLine {
		m.flush()
	}
	m.line.WriteString(e.Text[end:])
}

func (m *masker) flush() {
	if m.line.Len() > 0 {
		e := m.pending
		e.Text = m.line.String()
		m.line.Reset()
		m.pass(e)
	}
}

var (
	keyBegins = regexp.MustCompile(`-----BEGIN[A-Z ]*PRIVATE KEY`)
	// keyBody matches lines that hold only base64, a key's headers or its last line.
	keyBody = regexp.MustCompile(`^(?:[ \t]*(?:[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info): .*|-----END[A-Z ]*-----)[ \t\r]*(?:\n|$))*`)
)

// pass masks one event. A private key spans lines, so what follows its first is dropped for as long as it looks like one.
func (m *masker) pass(e harness.Event) {
	if m.inKey == nil {
		m.inKey = map[harness.Kind]bool{}
	}
	if m.inKey[e.Kind] {
		body := keyBody.FindString(e.Text)
		e.Text = e.Text[len(body):]
		if m.inKey[e.Kind] = e.Text == "" && !strings.Contains(body, "-----END"); e.Text == "" && body != "" {
			return
		}
	}
	if keyBegins.MatchString(e.Text) {
		m.inKey[e.Kind] = true
	}
	e.Text = secret.Text(e.Text, m.env)
	m.emit(e)
}
