package manual

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Regenerate is the command that rewrites docs/commands.md.
const Regenerate = "go run ./internal/cli/manual/generate reference"

// Reference is the text of docs/commands.md.
func Reference() string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- Generated from the commands' help. Edit that, then run: %s -->\n\n", Regenerate)
	page.WriteString("Exit 0 means done and healthy. 1 means that the work failed, or that a check, gate or budget said no. 2 means wrong usage or unreadable input.\n")
	for _, root := range Binaries() {
		fmt.Fprintf(&page, "\n## %s\n", root.Name())
		describe(&page, root)
		page.WriteString("\n| Command | Purpose |\n|---|---|\n")
		commands := listed(root)
		for _, cmd := range commands {
			if cmd.Parent() == root {
				fmt.Fprintf(&page, "| [%s](#%s) | %s |\n", cmd.Name(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cell(cmd.Short))
			}
		}
		for _, cmd := range commands {
			fmt.Fprintf(&page, "\n### %s\n", cmd.CommandPath())
			describe(&page, cmd)
		}
	}
	return page.String()
}

// listed is the commands under root, group by group as its help has them, less the pages for each shell.
func listed(root *cobra.Command) (all []*cobra.Command) {
	for _, group := range append(root.Groups(), &cobra.Group{}) {
		for _, cmd := range root.Commands() {
			switch {
			case cmd.GroupID != group.ID || cmd.Hidden || cmd.Name() == "help":
			case cmd.Name() == "completion":
				all = append(all, cmd)
			default:
				all = append(all, Visible(cmd)...)
			}
		}
	}
	return all
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	if cmd.HasParent() && strings.Contains(cmd.Use, " ") {
		fmt.Fprintf(page, "\n`%s %s`\n", cmd.Parent().CommandPath(), cmd.Use)
	}
	fmt.Fprintf(page, "\n%s\n\n```sh\n%s\n```\n", prose(cmd), dedent(cmd.Example))
	header := "\n| Flag | Meaning |\n|---|---|\n"
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		argument, meaning := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + argument)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		switch f.DefValue {
		case "", "0", "0s", "false", "[]":
		default:
			meaning += " (default `" + strings.Trim(f.DefValue, "[]") + "`)"
		}
		fmt.Fprintf(page, "%s| `%s` | %s |\n", header, name, cell(meaning))
		header = ""
	})
}

// prose is a command's description as Markdown. Indented paragraphs keep their layout.
func prose(cmd *cobra.Command) string {
	paragraphs := strings.Split(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n")
	for i, text := range paragraphs {
		if strings.Contains("\n"+text, "\n  ") || strings.HasPrefix(text, "\t") {
			paragraphs[i] = "```\n" + dedent(text) + "\n```"
		} else {
			paragraphs[i] = escape(strings.Join(strings.Fields(text), " "))
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// escape keeps Markdown from reading marks into the text outside its code spans.
func escape(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func cell(text string) string { return strings.ReplaceAll(escape(text), "|", `\|`) }

func dedent(text string) string { return strings.ReplaceAll("\n"+text, "\n  ", "\n")[1:] }
