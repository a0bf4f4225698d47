package notes

import (
	"regexp"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/markdown"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// State is what a task's box holds.
type State int

// The states.
const (
	Open   State = iota // [ ]
	Done                // [x]
	Parked              // [-], [~] or [>]
)

// Task is a list item that begins with a box.
type Task struct {
	ID    string `json:"id"`
	Text  string `json:"text"` // its first line, without comments
	State State  `json:"-"`
	// Rest is the other lines of its first paragraph.
	Rest []string `json:"-"`
	// Depth is the number of open tasks that it is nested in.
	Depth int `json:"-"`

	item markdown.Block
	box  int // the offset of the character between the brackets
}

// Todo is a list of tasks as it was read.
type Todo struct {
	Tasks []Task
	Flaws []markdown.Flaw
	text  string
}

// ParseTodo finds the tasks of a document, in order.
func ParseTodo(file, text string) Todo {
	blocks := markdown.Parse(text)
	t := Todo{text: text, Flaws: markdown.Conflicts(file, text, blocks)}
	t.Flaws = append(t.Flaws, lookalikes(file, text, blocks)...)
	t.collect(blocks, 0)
	return t
}

// lookalikes finds lines that look like a task and are none, because of a no-break space, as pasted text often has.
func lookalikes(file, text string, blocks []markdown.Block) (flaws []markdown.Flaw) {
	if !strings.Contains(text, "\u00a0") {
		return nil
	}
	opening := regexp.MustCompile(`(?m)^[ \t\x{a0}]*(?:[-*+]|\d+[.)])[ \t\x{a0}]+\[[ xX\x{a0}]\]`)
	for _, at := range opening.FindAllStringIndex(text, -1) {
		if strings.Contains(text[at[0]:at[1]], "\u00a0") && !markdown.InCode(blocks, at[0]) {
			flaws = append(flaws, markdown.FlawAt(file, text, at[0], "a no-break space before or in its box makes this no task; type a plain space there"))
		}
	}
	return flaws
}

func (t *Todo) collect(blocks []markdown.Block, depth int) {
	t.Tasks = slices.Grow(t.Tasks, len(blocks))
	for _, b := range blocks {
		inner := depth
		if task, ok := asTask(b, t.text); ok {
			task.Depth = depth
			t.Tasks = append(t.Tasks, task)
			if task.State == Open {
				inner++
			}
		}
		t.collect(b.Children, inner)
	}
}

func asTask(item markdown.Block, text string) (Task, bool) {
	if item.Kind != markdown.Item || len(item.Children) == 0 || len(item.Children[0].Lines) == 0 {
		return Task{}, false
	}
	first := item.Children[0]
	line := first.Lines[0]
	if len(line) < 3 || line[0] != '[' || line[2] != ']' || text[first.Pos] == '#' ||
		len(line) > 3 && len(strings.TrimLeft(line[3:], " \t\u00a0")) == len(line[3:]) {
		return Task{}, false
	}
	task := Task{item: item, box: first.Pos + strings.IndexByte(text[first.Pos:], '[') + 1}
	switch line[1] {
	case ' ':
	case 'x', 'X':
		task.State = Done
	case '-', '~', '>':
		task.State = Parked
	default:
		return Task{}, false
	}
	var comments []string
	task.Text, comments = markdown.Comments(line[3:])
	for _, more := range first.Lines[1:] {
		shown, hidden := markdown.Comments(more)
		task.Rest, comments = append(task.Rest, shown), append(comments, hidden...)
	}
	for _, comment := range comments {
		key, value, _ := strings.Cut(comment, ":")
		if task.ID == "" && strings.EqualFold(strings.TrimSpace(key), "id") {
			task.ID, _, _ = strings.Cut(strings.TrimSpace(value), " ")
		}
	}
	return task, true
}

// In lists the tasks that are in a state.
func (t Todo) In(state State) []Task {
	return slices.DeleteFunc(append([]Task{}, t.Tasks...), func(task Task) bool { return task.State != state })
}

// Tick returns the text with a task marked done.
func (t Todo) Tick(task Task) string {
	if task.State == Done {
		return t.text
	}
	return t.text[:task.box] + "x" + t.text[task.box+1:]
}

// Reopen returns the text with a task open again, and the done ones nested in it but for those that are to stay so.
func (t Todo) Reopen(task Task, stays func(nested Task) bool) string {
	text, end := []byte(t.text), task.item.Start+len(task.item.Of(t.text))
	for _, other := range t.In(Done) {
		if other.box == task.box || other.box > task.box && other.box < end && !stays(other) {
			text[other.box] = ' '
		}
	}
	return string(text)
}

// Source is a task with its notes and sub-items, moved to the left margin, with LF line ends.
func (t Todo) Source(task Task) string {
	margin := t.text[task.item.Start:task.item.Pos]
	var out strings.Builder
	for line := range strings.Lines(task.item.Of(t.text)) {
		shared := 0
		for shared < min(len(margin), len(line)) && line[shared] == margin[shared] {
			shared++
		}
		out.WriteString(strings.TrimRight(line[shared:], "\r\n") + "\n")
	}
	return out.String()
}

// Finished is a done task that can leave the list, with the tasks nested in it.
type Finished struct {
	Task
	All []Task // itself first
}

// Finished lists the outermost done tasks in which every task is done.
func (t Todo) Finished() []Finished {
	var finished []Finished
	for i := 0; i < len(t.Tasks); i++ {
		task, end := t.Tasks[i], i+1
		for end < len(t.Tasks) && t.Tasks[end].item.Start < task.item.End {
			end++
		}
		ownsItsLines := strings.Trim(t.text[task.item.Start:task.item.Pos], " \t>") == ""
		if ownsItsLines && !slices.ContainsFunc(t.Tasks[i:end], func(t Task) bool { return t.State != Done }) {
			finished, i = append(finished, Finished{task, t.Tasks[i:end]}), end-1
		}
	}
	return finished
}

// Without returns the text less some finished tasks. It fails if the tasks that stay would read differently.
func (t Todo) Without(file string, leaving []Finished) (string, error) {
	gone := map[int]bool{}
	spans := make([]markdown.Span, len(leaving))
	for i, f := range leaving {
		spans[i] = f.item.Span
		for _, task := range f.All {
			gone[task.box] = true
		}
	}
	staying := slices.DeleteFunc(slices.Clone(t.Tasks), func(task Task) bool { return gone[task.box] })
	// A list that starts at a number other than 1 needs a blank line after a paragraph.
	for _, gap := range []string{"", safefile.EOL(t.text)} {
		rest := markdown.Cut(t.text, spans, gap)
		if slices.EqualFunc(staying, ParseTodo(file, rest).Tasks, func(a, b Task) bool { return a.State == b.State && a.Text == b.Text }) {
			return rest, nil
		}
	}
	return "", markdown.Refuse(markdown.FlawAt(file, t.text, spans[0].Start,
		"without its done tasks the rest of the list would read differently; indent each level of it evenly"))
}
