version: "2"

run:
  tests: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/synlynk/synlynk]

linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, misspell, revive, unconvert, unparam]
  settings:
    depguard:
      # One rule for each line of the map in docs/architecture.md: only that line
      # and those above it may import its packages. A package that is named nowhere
      # stands on the bottom line. "$" ends an exact path, and "/" covers subpackages.
      rules:
        cli:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples}/**"
            - "!${base-path}/internal/{cli,ui}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/cli$, desc: &up "imports never point up; see docs/architecture.md"}
        surfaces:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/ui$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/web$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/observatory$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/mcp$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/fleet, desc: *up}
        composites:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/conformance$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/health$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/checkup$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/selftest$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/trial$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/demo$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/agent$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/pipeline$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/board$, desc: *up}
        operations:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board,job,wrap,checkpoint,watch,setup,scratch}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/job$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/wrap$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/checkpoint$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/watch$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/setup$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/scratch$, desc: *up}
        agents:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board,job,wrap,checkpoint,watch,setup,scratch,route,briefing,mini,adapters}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/route$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/briefing$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/mini$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/adapters$, desc: *up}
        compat:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board,job,wrap,checkpoint,watch,setup,scratch,route,briefing,mini,adapters,compat}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/compat$, desc: *up}
        harnesses:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board,job,wrap,checkpoint,watch,setup,scratch,route,briefing,mini,adapters,compat,harness,acpclient,joblog,sentinel,alarm,cost,backlog,telemetry}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/harness$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/acpclient$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/joblog$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/sentinel$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/alarm$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/cost$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/backlog$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/telemetry$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/harness/, desc: *up}
        state:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board,job,wrap,checkpoint,watch,setup,scratch,route,briefing,mini,adapters,compat,harness,acpclient,joblog,sentinel,alarm,cost,backlog,telemetry,docs,managed,store,project}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/internal/docs$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/managed$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/store$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/project$, desc: *up}
        protocols:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/{cmd,e2e,bench,examples,conformance,adapter,modeltest}/**"
            - "!${base-path}/internal/{cli,ui,web,observatory,mcp,fleet,health,checkup,selftest,trial,demo,agent,pipeline,board,job,wrap,checkpoint,watch,setup,scratch,route,briefing,mini,adapters,compat,harness,acpclient,joblog,sentinel,alarm,cost,backlog,telemetry,docs,managed,store,project,hub,host,minichat}/**"
          deny:
            - {pkg: github.com/synlynk/synlynk/adapter$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/modeltest$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/hub$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/host$, desc: *up}
            - {pkg: github.com/synlynk/synlynk/internal/minichat$, desc: *up}
