package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/e2e/web/drive"
	"github.com/synlynk/synlynk/internal/job/run"
)

// visit serves the project, and opens the address that it printed.
func visit(p *rig.Project) (*drive.Server, *drive.Tab) {
	p.T.Helper()
	s := drive.Serve(p)
	tab := drive.Browse(p.T)
	tab.Open(s.URL + "/?token=" + s.Token)
	tab.Until(`q("#link.live") && location.search === "" && document.cookie === ""`)
	return s, tab
}

func TestAJobFromTheFormToItsLanding(t *testing.T) {
	p := staffed(t)
	_, tab := visit(p)
	tab.Shows("main", "No jobs yet")
	tab.Click(".empty .primary")
	tab.Until(`document.activeElement.id === "task"`)
	tab.Press("Add main.\ts\tcat main.go") // the task, the agent that begins with s, and the verify command
	tab.Click("#dispatch > button")

	tab.Shows("#transcript", "First.")
	tab.Shows("#state", "running")
	tab.Click(".tool_call summary")
	release(p)
	tab.Shows(".tool_call details[open]", "made")
	tab.Shows("#state", "verified")
	tab.Shows("#verify", "package main")
	tab.Until(`[...document.querySelectorAll(".entry:not(.note, [hidden])")].map((e) => e.className).join() === "entry text,entry text,entry tool_call,entry text"`)

	tab.Click("#tab-d")
	tab.Shows(".file .add .t-k", "package")
	tab.Click("#land")
	tab.Shows("#land", "Land on")
	if p.Read("main.go") != "" {
		t.Error("it landed before it was confirmed")
	}
	tab.Click("#land")
	tab.Shows("#toast", "Landed on")
	tab.Shows("#state", "landed")
	if p.Read("main.go") != "package main\n" {
		t.Error("the work is not in the checkout")
	}
}

func TestTheBoardSaysThatTheQueueIsPausedAndStartsIt(t *testing.T) {
	p := staffed(t)
	p.OK("queue", "pause")
	j := p.Job("dispatch", "quick", "--task", "Work.")
	_, tab := visit(p)
	tab.Shows(".banner", "The queue is paused")
	tab.Click("#start-queue")
	tab.Until(`q(".lane-ready #card-%s") && !q(".banner")`, j.ID)
}

func TestSteeringJobsAndAlerts(t *testing.T) {
	p := staffed(t)
	_, tab := visit(p)
	j := p.Job("dispatch", "slow", "--task", "Work.")
	tab.Click(".lane-active #card-" + j.ID)
	tab.Shows("#transcript", "First.")
	tab.Click("#cancel")
	tab.Click("#cancel")
	tab.Shows("#state", "cancelled")

	release(p)
	tab.Click("#retry")
	tab.Shows(".facts", j.ID+" attempt 2")
	tab.Click("#follow-task")
	tab.Until(`q("#follow-task").focus() ?? true`)
	tab.Press("More.")
	tab.Press(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl))
	tab.Shows(".facts", "attempt 3")
	tab.Shows("#state", "completed")
	if jobs := p.Jobs("jobs", "--all"); len(jobs) != 3 || jobs[0].ParentID != jobs[1].ID || jobs[0].Branch != jobs[1].Branch {
		t.Errorf("the jobs are %+v", jobs)
	}

	p.Write(".synlynk/sentinel.md", alerts)
	tab.Shows("#nav-a .badge", "3")
	tab.Click("#nav-a")
	tab.Click("#clear-0")
	tab.Shows("#nav-a .badge", "2")
	if strings.Join(p.Alerts(), ", ") != "WARN STALL, INFO NOTE" {
		t.Errorf("what is left is %q", p.Alerts())
	}
	tab.Click("#clear-all")
	tab.Click("#clear-all")
	tab.Shows("main", "All clear")

	tab.Click("#nav-n")
	tab.Until(`document.activeElement.id === "task"`)
	tab.Press(" \tq")
	tab.Click("#dispatch > button")
	tab.Shows("#toast.bad", "task is empty")
	p.Until("the console has the refusal", func() bool { return strings.Contains(tab.Complaints(), "status of 400") })
}

func TestKeysThemeAndAFloodedTranscript(t *testing.T) {
	p := staffed(t)
	p.StandIn("loud", "claude", words+`begin; pause go; for n in $(seq 700); do say "Line $n."; done >"$HOME/lines"; cat "$HOME/lines"; result`)
	older, newer := p.Job("dispatch", "loud", "--task", "Talk."), p.Job("dispatch", "slow", "--task", "Work.")
	_, tab := visit(p)
	const background = `getComputedStyle(document.body).backgroundColor`
	light := drive.Eval[string](tab, background)
	tab.Click("[data-theme-toggle]")
	tab.Press("?")
	tab.Until(`q("#help").open`)
	tab.Press("t" + kb.Escape) // the page's keys rest while the dialog is open
	tab.Until(`!q("#help").open && q("#board")`)
	tab.Press("jjk")
	tab.Until(`document.activeElement.id === "card-%s"`, newer.ID)
	tab.Press("j" + kb.Enter)
	tab.Until(`location.pathname === "/jobs/%s" && q("#link.live") && q(".receipt") && %s !== %q`, older.ID, background, light)

	release(p)
	tab.Shows("#transcript", "Line 700.")
	tab.Until(`[...document.querySelectorAll("#transcript .markdown p")].every((e, i, all) => e.textContent === "Line " + (701 - all.length + i) + ".")`)
	first := drive.Eval[int](tab, `+document.querySelector("#transcript .markdown p").textContent.slice(5)`)
	tab.Click("#earlier a")
	tab.Until(`location.search && q("#transcript").lastElementChild.textContent.trim() === "Line %d."`, first-1)
	tab.Press("d")
	tab.Shows("main", "It changed nothing")
	tab.Press("s")
	tab.Shows("h1", "Spend")
}

func TestMarkupStaysTextOnEveryPageAndInTheReport(t *testing.T) {
	p := staffed(t)
	const markup = `<script>alert(1)</script><img src=x onerror=alert(2)>`
	const file = `<script>alert(3)<img src=x>.js`
	p.OK("init")
	p.StandIn("hostile", "claude", words+fmt.Sprintf(`begin; pause go; m='%s'; say "$m [a](javascript:alert(4))"; echo "$m"; echo "$m" >&2
block assistant "{\"type\":\"tool_use\",\"id\":\"t-1\",\"name\":\"$m\",\"input\":{\"command\":\"$m\"}}"; returned "$m"; echo "$m" >'%s'; result`, markup, file))
	p.Write("project-docs/todo.md", "- [ ] "+markup+"\n")
	p.Write("project-docs/roadmap.md", markup+"\n")
	p.Write("project-docs/costs.md", p.Read("project-docs/costs.md")+"| 2026-11-25 10:10 | dev | "+markup+" | m | 1 | 2 | 0 | 0 | $0.5 | priced |  | by hand | |\n")
	p.Write(".synlynk/sentinel.md", "- [WARN] [2026-06-10 14:23] ODD: `"+markup+"` "+markup+"\n"+markup+"\n")
	j := p.Job("dispatch", "hostile", "--task", markup, "--verify", "echo '"+markup+"'")
	s, tab := visit(p)
	inert := func(within, text string) {
		t.Helper()
		tab.Until(`q(%q)?.checkVisibility()`, within)
		tab.Shows(within, text)
		if found := drive.Eval[string](tab, `document.body.querySelector("script, [onerror], [src=x], [href^=javascript]")?.parentNode.outerHTML ?? ""`); found != "" {
			t.Errorf("markup came alive: %s", found)
		}
	}
	tab.Open(s.URL + "/jobs/" + j.ID)
	release(p) // so that the transcript comes by the stream
	tab.Shows("#state", "verified")
	inert("#transcript .tool_call", markup)
	run := rig.JSON[run.Report](p, "run", "--compare", markup, "--agents", "hostile,quick")
	pages := map[string]string{
		"/": markup, "/timeline": markup, "/spend": "<script>", "/harnesses": "hostile", "/alerts": markup, "/plan": markup,
		"/jobs/" + j.ID: markup + " [a](javascript:", "/jobs/" + j.ID + "/diff": file, "/runs/" + run.ID: markup,
	}
	for path, text := range pages {
		tab.Open(s.URL + path)
		inert("main", text)
	}
	wantIn(t, s.Want(404, "GET /jobs/%3Cscript%3E", "").Text, "&lt;script&gt;")

	report := filepath.Join(p.Dir, "report.html")
	p.OK("viz", "--out", report)
	tab.Open("file://" + report)
	s.Stop()
	inert("#page", markup)
	for path, text := range pages {
		anchor := "#page" + strings.TrimSuffix(strings.ReplaceAll(path, "/", "-"), "-")
		tab.Until(`location.hash = %q`, anchor)
		inert(anchor, text)
	}
	tab.Until(`[...document.querySelectorAll(".sheet")].filter((e) => e.checkVisibility()).length === 1 && !q("script, form, button")`)
	tab.Until(`[...document.links].every((a) => a.getAttribute("href")[0] === "#" && q(a.hash)) && performance.getEntriesByType("resource").length === 0`)
	if info, err := os.Stat(report); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the report is %v, %v", info, err)
	}
	if r := p.Run("viz", "--out", "missing/report.html"); r.Code != 2 {
		t.Errorf("a missing folder gives %+v", r)
	}
}
