package promise

import (
	"encoding/json"
	"strings"

	"github.com/synlynk/synlynk/e2e/rig"
)

// history names what live leaves in a project.
type history struct {
	Epic, Story, Run      string
	Landed, Ready, Failed string
}

// startingFiles is a project before synlynk has run in it.
func startingFiles() map[string]string {
	return map[string]string{
		"README.md":            "# Pantry\n",
		".rules/shell.md":      "- Write POSIX sh.\n",
		".agents/helper.json":  `{"harness": "mini", "model": "small"}` + "\n",
		".synlynk/config.json": `{"verify": "test -f README.md", "budget": {"limit_usd": 40, "limit_requests": 500}}` + "\n",
		"project-docs/todo.md": "# Todo\n\n- [x] List the shelves <!-- id: 1 -->\n- [ ] Count the tins <!-- id: 2 -->\n",
	}
}

// staff gives a project the agents "cook" and "chef", which play any role and run the line of a task that begins "sh: ".
func staff(p *rig.Project) {
	p.Env = p.Env.With("SYNLYNK_TRUST", "all")
	p.Write(p.Home+"/.gitconfig", "[user]\nname = tester\nemail = tester@example.com\n")
	const script = `case $1 in --version) echo 1.0.0; exit ;; --help) printf 'Options:\n  --model MODEL  which\n'; exit ;; esac
prompt=$(cat); init; say "$(echo "$prompt" | receipt)"
case $(echo "$prompt" | sed -n 's/^## Your role: //p') in
architect) say 'Add a file.' ;;
panelist) say 'Yes.' ;;
builder) echo soup >menu.txt ;;
verifier) say 'Fine.\nVERDICT: APPROVE' ;;
*) call; eval "$(echo "$prompt" | sed -n 's/^sh: //p' | tail -n 1)"; returned ok ;;
esac; result`
	p.StandIn("cook", "claude", script)
	p.StandIn("chef", "claude", script)
}

// live gives a project one of everything that synlynk stores. run is given each command, and returns its JSON.
func live(p *rig.Project, run func(args ...string) string) (h history) {
	id := func(args ...string) string {
		var object struct{ ID string }
		if out := run(args...); json.Unmarshal([]byte(out), &object) != nil || object.ID == "" {
			p.T.Fatalf("%q printed no id: %s", args, out)
		}
		return object.ID
	}
	run("init")
	run("trust")
	h.Epic = id("epic", "create", "Stock")
	h.Story = id("story", "create", "Label the jars", "--body", "All of them.", "--epic", h.Epic, "--max-usd", "5", "--max-tokens", "90000")
	run("decide", "Jars are glass", "--why", "They last")
	run("checkpoint")
	p.Git("add", "--all")
	p.Git("commit", "--quiet", "--message=Plan")

	h.Landed = id("dispatch", "cook", "--task", "sh: echo rice >shelf.txt", "--wait")
	run("jobs", "land", h.Landed)
	h.Ready = id("dispatch", "cook", "--task", "sh: echo jam >label.txt", "--story", h.Story, "--wait")
	h.Failed = id("dispatch", "cook", "--task", "sh: rm README.md", "--wait")
	h.Run = id(append([]string{"run", "Write a menu"}, strings.Fields("--architect cook --builder cook --verifier cook")...)...)
	run("costs", "add", "1.25", "--note", "a session in the IDE", "--agent", "cook")
	run("probe", "--agent", "cook")
	p.OK("exec", "true")
	p.Write(".synlynk/sentinel.md", p.Read(".synlynk/sentinel.md")+"- [WARN] [2026-06-10 14:23] STALL: an exec is slow\n")
	return h
}

// readings are the commands that read a history, and whose answers do not depend on the day or the machine.
func (h history) readings() [][]string {
	all := [][]string{
		{"jobs", "--all"}, {"run", "show", h.Run}, {"jobs", "diff", h.Ready}, {"costs", "--by", "agent"}, {"sentinel", "list"}, {"telemetry"},
		{"story", "list"}, {"story", "show", h.Story}, {"epic", "list"}, {"epic", "show", h.Epic},
		{"harness", "history", "--agent", "cook"}, {"harness", "palette", "--agent", "cook"},
	}
	for _, id := range []string{h.Landed, h.Ready, h.Failed} {
		all = append(all, []string{"jobs", "show", id}, []string{"logs", id})
	}
	return all
}
