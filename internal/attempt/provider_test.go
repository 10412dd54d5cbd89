package attempt_test

import (
	"fmt"
	"time"

	"payonce/internal/attempt"
)

// bank is a model of a provider. It shares no logic with the rules, and keeps the truth about one key.
type bank struct {
	prepares  bool
	keyWindow time.Duration // zero if it does not deduplicate

	object     string // what preparation made
	preparedAt time.Time
	objects    int
	operations []*operation
	fenced     bool
	told       []attempt.Evidence // every webhook it has ever sent
}

type operation struct {
	ref     string
	at      time.Time
	finding attempt.Finding
}

func (o *operation) evidence() attempt.Evidence {
	return attempt.Evidence{Finding: o.finding, ProviderRef: o.ref, Amount: price}
}

func (b *bank) prepare(now time.Time) attempt.Evidence {
	if b.object == "" || now.Sub(b.preparedAt) >= b.keyWindow {
		b.objects++
		b.object, b.preparedAt = fmt.Sprint("pi_", b.objects), now
	}
	return attempt.Evidence{Finding: attempt.FoundNothing, ProviderRef: b.object}
}

// send executes, unless the key is fenced or still remembered. With preparation, ref names the object.
func (b *bank) send(now time.Time, ref string, decision attempt.Finding) attempt.Evidence {
	if b.fenced {
		return attempt.Evidence{Finding: attempt.FoundFenced}
	}
	if last := b.last(); last != nil && now.Sub(last.at) < b.keyWindow {
		return last.evidence()
	}
	if !b.prepares {
		ref = fmt.Sprint("ch_", len(b.operations))
	}
	op := &operation{ref: ref, at: now, finding: decision}
	b.operations, b.told = append(b.operations, op), append(b.told, op.evidence())
	return op.evidence()
}

func (b *bank) lookup() attempt.Evidence {
	switch {
	case b.last() != nil:
		return b.last().evidence()
	case b.fenced:
		return attempt.Evidence{Finding: attempt.FoundFenced}
	}
	return attempt.Evidence{Finding: attempt.FoundNothing}
}

func (b *bank) fence() attempt.Evidence {
	b.fenced = b.fenced || b.last() == nil
	return b.lookup()
}

// decide ends what is processing.
func (b *bank) decide(decision attempt.Finding) {
	if op := b.last(); op != nil && op.finding == attempt.FoundProcessing {
		op.finding = decision
		b.told = append(b.told, op.evidence())
	}
}

func (b *bank) last() *operation {
	if len(b.operations) == 0 {
		return nil
	}
	return b.operations[len(b.operations)-1]
}

func (b *bank) has(finding attempt.Finding) bool {
	return b.last() != nil && b.last().finding == finding
}
