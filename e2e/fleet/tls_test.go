package fleet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/synlynk/synlynk/e2e/fleet/farm"
)

// certificate makes one that signs itself, for a name, and writes it and its key to files.
func certificate(p *farm.Pool, name string) (pair tls.Certificate, certFile, keyFile string) {
	p.T.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	p.Must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	p.Must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	p.Must(err)
	certFile, keyFile = filepath.Join(p.Dir, name+".pem"), filepath.Join(p.Dir, name+".key")
	p.Write(certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	p.Write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	pair, err = tls.LoadX509KeyPair(certFile, keyFile)
	p.Must(err)
	return pair, certFile, keyFile
}

// front puts TLS before the pool's server, and returns its address. It lets in a client that has the certificate or the API key.
func front(p *farm.Pool, own, client tls.Certificate, apiKey string) string {
	cleartext := &http.Transport{Protocols: &http.Protocols{}}
	cleartext.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: p.Server.Address()})
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = cleartext, -1, log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 && r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(trailing{w}, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.TLS = &tls.Config{Certificates: []tls.Certificate{own}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(client.Leaf)
	server.StartTLS()
	p.T.Cleanup(server.Close)
	p.T.Cleanup(cleartext.CloseIdleConnections)
	return server.Listener.Addr().String()
}

// trailing cannot be flushed, so that a gRPC error, which is headers alone, ends its stream with them.
type trailing struct{ http.ResponseWriter }

func TestTLSWithACertificateOrAKeyThatJobsDoNotGet(t *testing.T) {
	t.Parallel()
	const apiKey = "dummy-key-of-the-namespace"
	p := newPool(t, nil)
	own, ca, _ := certificate(p, "temporal.test")
	client, cert, key := certificate(p, "client.test")
	address := front(p, own, client, apiKey)
	secure := []string{"--temporal", address, "--tls-ca-path", ca, "--tls-server-name", "temporal.test"}

	refused(p, "server_unreachable", "--tls", "jobs", "--temporal", address)
	refused(p, "server_unreachable", "--tls", "jobs", "--temporal", address, "--tls-ca-path", cert, "--tls-server-name", "temporal.test")
	refused(p, "not_allowed", "TEMPORAL_API_KEY", append(secure, "jobs")...)

	w := p.Machine("w")
	w.Env = w.Env.WithAll(map[string]string{
		"TEMPORAL_ADDRESS": address, "TEMPORAL_API_KEY": apiKey, "TEMPORAL_TLS_SERVER_CA_CERT_PATH": ca, "TEMPORAL_TLS_SERVER_NAME": "temporal.test",
	})
	w.Start()
	j := p.Send(farm.Shell, "do: env > agent.txt", append(secure, "--tls-cert-path", cert, "--tls-key-path", key, "--verify", "env | grep -c TEMPORAL_; true", "--wait")...)
	p.Want(j, "completed")
	if env := p.Git("show", j.Branch+":agent.txt"); strings.Contains(env, "TEMPORAL_") || !strings.Contains(env, "HOME=") || strings.TrimSpace(j.Verify.Output) != "0" {
		t.Errorf("the verify command counted %q, and the agent had:\n%s", j.Verify.Output, env)
	}
}
