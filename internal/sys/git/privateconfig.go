package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/safefile"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// noPush is where every push goes. Git quotes it in its refusal.
const noPush = "/a synlynk job cannot push; its work is saved for it/"

// privateConfig is the user's settings as a private repository has them: with no credential,
// and none that leads a push anywhere or ties it to the user's checkout.
type privateConfig struct {
	local, global string
	// credentials lists the files that had one, or that a setting names as the store of them.
	credentials []string
	// promisor is the remote of a partial clone that has left out all blobs, if this is one.
	promisor string
}

func (w Worktree) privateConfig(ctx context.Context) (c privateConfig, err error) {
	out, err := w.git().run(ctx, "config", "--includes", "--list", "--show-scope", "--show-origin", "-z")
	var local, global configText
	for fields := range slices.Chunk(splitNUL(out), 3) {
		if len(fields) < 3 || fields[0] != "local" && fields[0] != "global" {
			continue
		}
		text := &local
		if fields[0] == "global" {
			text = &global
		}
		entry := secret.WithoutLogins(fields[2])
		key, value, hasValue := strings.Cut(entry, "\n")
		section, name := key[:strings.IndexByte(key+".", '.')], strings.TrimPrefix(filepath.Ext(key), ".")
		isCredential := name == "extraheader" || name == "token" || name == "oauth-token" || name == "smtppass" || name == "helper" && strings.Contains(value, "password=")
		if isCredential || entry != fields[2] && hasPassword(fields[2]) {
			c.credentials = appendNew(c.credentials, safefile.From(w.Path, strings.TrimPrefix(fields[1], "file:")))
		}
		if store := credentialStore().FindStringSubmatch(value); section == "credential" && store != nil {
			c.credentials = appendNew(c.credentials, strings.NewReplacer("~", w.Repo.Env.Get("HOME"), "$HOME", w.Repo.Env.Get("HOME")).Replace(store[1]))
		}
		switch {
		case isCredential, section == "credential", key == "core.bare", key == "core.worktree", section == "include", section == "includeif",
			section == "remote" && name == "pushurl", section == "url" && name == "pushinsteadof":
		case section == "url" && strings.HasPrefix(value, "https://") && (strings.HasPrefix(key, "url.ssh://") || strings.HasPrefix(key, "url.git@")): // SSH would need a key
		case name == "gpgsign" || key == "tag.forcesignannotated": // likewise
		case !hasValue:
			text.set(key, "true")
		default:
			text.set(key, value)
		}
		remote := strings.TrimSuffix(key, "."+name)
		if section == "remote" && name == "url" {
			local.set(remote+".pushurl", noPush)
		} else if section == "remote" && name == "partialclonefilter" && !strings.HasPrefix(value, "blob:limit") {
			c.promisor = strings.TrimPrefix(remote, "remote.")
		}
	}
	local.set("url."+noPush+".pushInsteadOf", "") // for a push to an address, or to a remote that the agent adds
	local.set("core.bare", "false")
	local.set("core.logAllRefUpdates", "true")
	local.set("commit.gpgSign", "false")
	local.set("gc.auto", "0")
	local.set("maintenance.auto", "false")
	own := safefile.Resolve(w.admin())
	global.set("includeIf.gitdir:"+globLiteral.Replace(own)+"/.path", filepath.Join(w.privateRepo(), noPushFile)) // for its submodules
	// A test suite gives its scratch repositories their settings by a HOME of its own, which GIT_CONFIG_GLOBAL would override.
	for _, temp := range []string{"/tmp/", "/private/tmp/", "**/synlynk-job-*/"} {
		if !strings.HasPrefix(own, temp) && !slices.ContainsFunc(c.credentials, func(file string) bool { return filepath.Base(file) != "config" }) {
			global.set("includeIf.gitdir:"+temp+".path", "~/.gitconfig")
		}
	}
	global.set("commit.gpgSign", "false")
	global.set("credential.helper", "") // which also drops the system's
	c.local, c.global = local.String(), global.String()
	return c, err
}

var credentialStore = plain.Pattern(`store +--file[= ]+["']?([^"']+)`)

// noPushFile is a file of settings in the private repository, with noPushText.
const noPushFile, noPushText = "no-push", `[url "` + noPush + `"]` + "\n\tpushInsteadOf =\n"

// hasPassword reports whether the login in a web address is more than a user's name. A forge's token may stand in that's place, and is longer.
func hasPassword(entry string) bool {
	_, rest, _ := strings.Cut(entry, "://")
	login, _, _ := strings.Cut(rest, "@")
	return strings.Contains(login, ":") || len(login) >= 20
}

// configText is a file of settings.
type configText struct{ strings.Builder }

func (t *configText) set(key, value string) {
	section, name, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		section, name = section+` "`+configQuotes.Replace(name[:dot])+`"`, name[dot+1:]
	}
	fmt.Fprintf(&t.Builder, "[%s]\n\t%s = \"%s\"\n", section, name, configQuotes.Replace(value))
}

var configQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// recentCommits is how far back a partial clone's job can read history without its remote, which may need a login.
const recentCommits = "--max-count=100"

// fetchRecentBlobs fetches, in one go, what the latest commits changed. The checkout has fetched the files as they are now.
// It is only a help, so a remote that is out of reach is no error.
func (w Worktree) fetchRecentBlobs(ctx context.Context, remote string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	changed, _ := w.git().run(ctx, "log", recentCommits, "--min-parents=1", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=")
	listed, _ := w.git().run(ctx, "rev-list", "--max-count=101", "--objects", "--quiet", "--missing=print", "HEAD")
	missing := map[string]bool{}
	for object := range strings.FieldsSeq(listed) {
		missing[strings.TrimPrefix(object, "?")] = true
	}
	var wanted strings.Builder
	for object := range strings.FieldsSeq(changed) {
		if missing[object] {
			wanted.WriteString(object + "\n")
		}
	}
	if wanted.Len() > 0 { // as git itself asks a promisor
		_ = w.git().with("fetch.negotiationAlgorithm=noop", "maintenance.auto=false", "gc.auto=0").stream(ctx, strings.NewReader(wanted.String()), nil,
			"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", remote)
	}
}
