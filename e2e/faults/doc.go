// Package faults drives synlynk at random while killing its processes, filling
// its disk and truncating its logs, and checks after each round that nothing
// was lost. It runs on Linux only. docs/reliability.md describes it.
package faults
