package secret

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/synlynk/synlynk/internal/sys/plain"
)

// Settings masks the secrets in a program's JSON settings, and keeps them JSON.
// Any variable or header may be one, so of those it shows only the server that a URL names.
func Settings(raw json.RawMessage) json.RawMessage {
	root, err := hujson.Parse(raw)
	if err != nil {
		return json.RawMessage(`"` + mask + `"`)
	}
	maskValue(&root, false)
	return root.Pack()
}

// maskValue masks the strings at and under v: all of them if hidden, and otherwise the parts that look secret.
func maskValue(v *hujson.Value, hidden bool) {
	switch value := v.Value.(type) {
	case *hujson.Object:
		for i := range value.Members {
			key, _ := value.Members[i].Name.Value.(hujson.Literal)
			name := strings.ToLower(key.String())
			holdsVariables := name == "env" || name == "environment" || name == "set" || strings.HasSuffix(name, "headers")
			maskValue(&value.Members[i].Value, hidden || holdsVariables || hasSecretName(name))
		}
	case *hujson.Array:
		afterSecretFlag := false
		for i := range value.Elements {
			word, _ := value.Elements[i].Value.(hujson.Literal)
			maskValue(&value.Elements[i], hidden || afterSecretFlag)
			afterSecretFlag = word.Kind() == '"' && strings.HasPrefix(word.String(), "-") && !strings.Contains(word.String(), "=") && hasSecretName(word.String())
		}
	case hujson.Literal:
		if value.Kind() != '"' {
			return
		}
		shown := Text(value.String(), nil)
		if hidden {
			shown = serverOf(value.String())
		}
		if shellMarks(shown) < shellMarks(value.String()) { // or a command could pass for a secret, and be trusted unread
			shown += " (the masked part has shell syntax: read it in the file)"
		}
		if shown != value.String() {
			v.Value = hujson.String(shown)
		}
	}
}

// shellMarks counts what can start another command.
func shellMarks(text string) (count int) {
	for _, mark := range []string{"$(", "<(", ">(", "`", ";", "|", "&", "\n"} {
		count += strings.Count(text, mark)
	}
	return count
}

// serverOf is the scheme and host of a web address, which may be in quotes, and the mask for anything else.
func serverOf(text string) string {
	u, err := url.Parse(strings.Trim(text, `"'`))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return mask
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return u.Scheme + "://" + u.Host + "/" + mask
	}
	return u.Scheme + "://" + u.Host
}

// WithoutLogins takes the name and password, or the token, out of each web address in some text.
func WithoutLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return webLogin().ReplaceAllString(text, "$1")
}

var webLogin = plain.Pattern(`(?i)(https?://)[^/\s]+@`)
