package promise

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/synlynk/synlynk/e2e/rig"
)

// announce starts a command that runs until it is interrupted, and returns its first line.
func announce(p *rig.Project, args ...string) string {
	p.T.Helper()
	cmd := p.Command("synlynk", append([]string{"--json"}, args...)...)
	out, err := cmd.StdoutPipe()
	p.Must(err)
	_, err = cmd.StdinPipe() // minichat ends with its input
	p.Must(err)
	p.Must(cmd.Start())
	p.T.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	p.Must(err)
	return line
}

// fields describes a schema. A request's required keys share one line, since one more breaks its senders.
func fields(label string, s *jsonschema.Schema, request bool) (facts []string) {
	walkSchema(s, "", func(path string, s *jsonschema.Schema) {
		facts = append(facts, strings.TrimSpace(label+" "+path)+" "+typeOf(s))
		for _, value := range s.Enum {
			facts = append(facts, fmt.Sprintf("%s %s may be %v", label, path, value))
		}
		if request && s.Properties != nil {
			facts = append(facts, fmt.Sprintf("%s requires %q", strings.TrimSpace(label+" "+path), s.Required))
		}
	})
	for i := range facts {
		facts[i] = strings.TrimSpace(facts[i])
	}
	return facts
}

func TestHTTPRoutes(t *testing.T) {
	t.Parallel()
	p := rig.New(t, nil)
	var server struct{ URL, Token string }
	must(t, json.Unmarshal([]byte(announce(p, "serve")), &server))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/openapi.json", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+server.Token)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	type payload struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
	var document struct {
		Paths map[string]map[string]struct {
			Parameters  []struct{ Name, In string }
			RequestBody payload
			Responses   map[string]payload
		}
	}
	must(t, json.NewDecoder(reply.Body).Decode(&document))
	must(t, reply.Body.Close())

	var facts []string
	for path, methods := range document.Paths {
		for method, op := range methods {
			route := path + " " + strings.ToUpper(method)
			for _, parameter := range op.Parameters {
				facts = append(facts, route+" "+parameter.In+" "+parameter.Name)
			}
			facts = append(facts, fields(route+" body", op.RequestBody.Content["application/json"].Schema, true)...)
			for status, response := range op.Responses {
				label := route + " " + status
				if status == "default" {
					label = "any refusal"
				}
				for media, content := range response.Content {
					facts = append(append(facts, label+" "+media), fields(label, content.Schema, false)...)
				}
			}
		}
	}
	keep(t, "http", facts)
}

func TestMCPTools(t *testing.T) {
	t.Parallel()
	p := rig.New(t, nil)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: p.Command("synlynk", "mcp")}, nil)
	must(t, err)
	defer func() { must(t, session.Close()) }()
	var facts []string
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		text, err := json.Marshal(tool)
		must(t, err)
		var schemas struct{ InputSchema, OutputSchema *jsonschema.Schema }
		must(t, json.Unmarshal(text, &schemas))
		facts = append(facts, fields(tool.Name+" takes", schemas.InputSchema, true)...)
		facts = append(facts, fields(tool.Name+" gives", schemas.OutputSchema, false)...)
	}
	for resource, err := range session.Resources(t.Context(), nil) {
		must(t, err)
		facts = append(facts, "resource "+resource.URI+" "+resource.MIMEType)
	}
	keep(t, "mcp", facts)
}
