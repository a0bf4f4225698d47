package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/project/ledger"
	"github.com/synlynk/synlynk/internal/project/store"
)

// codes is a script that lists in the file "could" how each of some synlynk commands ends: "ok", or its refusal's code.
func codes(commands ...string) (script string) {
	for _, command := range commands {
		script += fmt.Sprintf(`said=$(synlynk --json %s) && echo ok >>could || echo "$said" | sed 's/.*"code":"\([a-z_]*\)".*/\1/' >>could; `, command)
	}
	return script
}

func TestSynlynkInsideAGuardedJob(t *testing.T) {
	p := byDefault(t, nil)
	p.OK("init")
	p.Git("add", "-A")
	p.Git("commit", "-qm", "Set up")
	p.Write(p.Home+"/.ssh/id", decoy)
	ready, waiting := done(p, "touch ready"), begin(p, "true", "--at", "+3h")
	allowed := []string{
		"status", "context", "jobs", "jobs diff " + ready.ID, "costs", "queue", "checkpoint", "decide 'Use tabs' --why 'They align'",
		"jobs cancel $(synlynk dispatch a --task 'sh: sleep 99')",
	}
	refused := []string{
		"jobs land " + ready.ID, "jobs accept " + ready.ID, "jobs pr " + ready.ID, "jobs clean", "jobs retry " + ready.ID, "jobs cancel " + waiting.ID, "trust", "trust --revoke",
		"sentinel clear", "queue pause", "init", "dispatch a --task x --no-guard", "dispatch a --task x --force", "run x --force", "dispatch --resume " + ready.ID + " --task x",
	}
	want := strings.Fields(strings.Repeat("ok ", len(allowed)) + strings.Repeat("in_job ", len(refused)))
	script := codes(append(allowed, refused...)...)
	wantCould(p, done(p, script+codes("dispatch a --task-file ~/.ssh/id")), append(want, "unreadable")...)
	wantIn(p, p.OK("context"), "Use tabs")
	p.Env = p.Env.With(rig.WithoutLandlock, "1") // the same rules hold where it could write the records itself
	p.KillScheduler()
	wantCould(p, done(p, script), want...)
}

func TestARelayedCommandKeepsToItsCallersStreams(t *testing.T) {
	p := byDefault(t, nil)
	p.Script("ask", `{ echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
		echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"dispatch","arguments":{"agent":"a","task":"sh: touch by-mcp"}}}'
		until grep -q '"id":2' $TMPDIR/answers; do sleep 0.05; done; } | env -i PATH=$PATH HOME=$HOME synlynk -C `+p.Root+` mcp >$TMPDIR/answers`)
	j := done(p, `printf '%s\n' one two | while read name; do synlynk dispatch a --task "sh: touch $name"; done; echo 'sh: touch three' | synlynk dispatch a --task-file -; `+
		`ask; synlynk jobs wait; synlynk jobs show job-none; echo $? >could; synlynk exec -- sh -c 'echo "Total tokens: 1,000"; ! touch ~/escaped'`)
	wantCould(p, j, "2")
	var made []string
	for _, child := range p.Jobs("jobs", "--all") {
		if child.ID != j.ID && child.Guard == j.Guard {
			made = append(made, child.FilesChanged...)
		}
	}
	slices.Sort(made)
	wantFiles(t, "its children's work", made, "by-mcp", "one", "three", "two")
	if spent := rig.JSON[ledger.Report](p, "costs"); spent.Requests != 6 {
		t.Errorf("five jobs and an exec should be counted: %+v\n%s", spent, p.OK("logs", j.ID))
	}
	wantConfined(p)
}

func TestAChildHasItsOwnLoginAndNoWiderGuard(t *testing.T) {
	p := byDefault(t, map[string]string{"install": "true\n"})
	p.Settings(`{"worktree": {"setup": "sh install"}}`)
	p.Env = p.Env.With("GEMINI_API_KEY", "its own")
	p.StandIn("b", "gemini", `echo $GEMINI_API_KEY >could; touch ~/escaped`)
	p.Write(p.Dir+"/lifted/synlynk/config.json", `{"guard": {"enabled": false}}`)
	owner := done(p, `echo 'touch ~/escaped; true' >install; git commit -qam x; echo "<$GEMINI_API_KEY>" >could; XDG_CONFIG_HOME=`+p.Dir+`/lifted synlynk dispatch b --task x --wait`)
	wantCould(p, owner, "<>")
	wantCould(p, p.Jobs("jobs", "--all")[0], "its own")
	wantConfined(p)
}

func TestEntitlementsBindAnAgentWhateverTheFlagsSay(t *testing.T) {
	p := byDefault(t, nil)
	p.Profile("b", p.Read(p.Home+"/.config/synlynk/agents/a.json"))
	p.Settings(`{"entitlements": {"a": {"scope": ["src/**", "could"], "max_usd": 5, "pr": false}, "b": {"dispatch": false}}}`)
	const inSource, inDocs = "mkdir src; touch src/x src/y", "mkdir docs; touch docs/x"
	done(p, inSource)
	p.Want(p.Do("a", "sh: "+inDocs, "--scope-paths", "**"), "failed/scope")
	narrowed := p.Do("a", "sh: "+inSource, "--scope-paths", "src/x")
	p.Want(narrowed, "failed/scope")
	p.Want(p.Job("jobs", "retry", p.Do("a", "sh: "+inDocs).ID, "--scope-paths", "", "--wait"), "failed/scope")
	for flag, want := range map[string]float64{"--max-tokens=9000": 5, "--max-usd=50": 5, "--max-usd=2": 2} {
		if j := done(p, "true", flag); ceilingOf(p, j) != want {
			t.Errorf("with %s its ceiling is %g, want %g", flag, ceilingOf(p, j), want)
		}
	}
	wantRefusal(p, "not_entitled", "dispatch", "a", "--task", "x", "--pr")
	wantCould(p, p.Do("b", "sh: "+codes("dispatch a --task x")), "not_entitled")

	owner := done(p, codes("dispatch b --task x --pr")+"synlynk dispatch b --wait --task 'sh: "+inDocs+"'")
	wantCould(p, owner, "not_entitled")
	if child := p.Jobs("jobs", "--all")[0]; child.Reason != job.ReasonScope || ceilingOf(p, child) != 5 {
		t.Errorf("a child should be bound as its owner is: %+v", child)
	}

	p.Write(".synlynk/config.json", `{"entitlements": {"a": {"max_usd": 1}, "claud": {"pr": false}}}`)
	wantIn(p, p.Run("dispatch", "a", "--task", "x", "--wait").Stderr, `did you mean "claude"`)
	p.Write(".synlynk/config.json", `{"entitlements": {"a": {"scope": ["docs"]}}}`)
	wantRefusal(p, "untrusted", "dispatch", "a", "--task", "x")
	p.OK("trust")
	done(p, inDocs+"; true", "--force")
}

func ceilingOf(p *rig.Project, j job.View) float64 {
	db, err := store.Peek(p.Found().Local())
	p.Must(err)
	row, err := db.Job(j.ID)
	p.Must(errors.Join(err, db.Close()))
	return row.Options.Ceiling.MaxUSD
}
