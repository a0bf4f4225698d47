package fleet

import (
	"log/slog"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/synlynk/synlynk/e2e/fleet/farm"
	"github.com/synlynk/synlynk/internal/fleet"
)

// connect gives a connection that the caller closes. Nothing comes from the developer's own settings for Temporal.
func connect(p *farm.Pool) *fleet.Server {
	p.T.Helper()
	c, err := client.NewLazyClient(client.Options{HostPort: p.Server.Address(), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	p.Must(err)
	return &fleet.Server{Client: c, Address: p.Server.Address(), Pool: fleet.Pool(p.Name)}
}

// history is all that the server has of a workflow.
func history(p *farm.Pool, id string) *historypb.History {
	p.T.Helper()
	server := connect(p)
	defer server.Close()
	whole := &historypb.History{}
	for events := server.GetWorkflowHistory(p.T.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		p.Must(err)
		whole.Events = append(whole.Events, event)
	}
	return whole
}
