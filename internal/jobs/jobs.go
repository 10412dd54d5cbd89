// Package jobs is what the write path and the workers share about River.
package jobs

import (
	"strconv"

	"payonce/internal/attempt"
)

// Step asks a worker to make the call that is due for one attempt. It names no
// call, because the attempt's row is the truth. Queued jobs outlive upgrades, so
// its kind and fields are stored format.
type Step struct {
	Attempt attempt.ID `json:"attempt"`
}

// Kind implements river.JobArgs.
func (Step) Kind() string { return "step" }

// Lane separates the work of one provider account, so that none waits behind another.
type Lane string

// The lanes.
const (
	Prompt Lane = "prompt" // single payments, and anything already begun
	Bulk   Lane = "bulk"   // first calls of a run
	Check  Lane = "check"  // lookups and fences
)

// Lanes lists every lane.
var Lanes = [...]Lane{Prompt, Bulk, Check}

// LaneOf picks the lane for an attempt's next step.
func LaneOf(a *attempt.Attempt) Lane {
	switch {
	case !a.Step.Sends():
		return Check
	case a.RunID != "" && a.Sends == 0 && a.ProviderRef == "":
		return Bulk
	}
	return Prompt
}

// Queue names the River queue of a lane. The provider's name is hashed to fit River's alphabet.
func Queue(tenantID int32, provider string, lane Lane) string {
	return string(lane) + "-" + strconv.Itoa(int(tenantID)) + "-" + attempt.Digest("", provider)[:10]
}
