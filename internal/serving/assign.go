package serving

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
)

// Request asks for a unit's arms. Unit must pass allocation.CheckID.
type Request struct {
	Unit       string
	FromClient bool
	// AwaitExposure says that the unit may never see the arm, so it counts only from its exposure.
	AwaitExposure bool
}

// Reason says why a unit got the arm that it got.
type Reason string

// Only a unit with the reason Assigned is counted.
const (
	Assigned    Reason = "assigned"
	NotAdmitted Reason = "not_admitted"
	NotRunning  Reason = "not_running"
	ArmRetired  Reason = "arm_retired"
	Forced      Reason = "tester"
	Unavailable Reason = "storage_unavailable"
)

// Answer is a unit's arm in one experiment.
type Answer struct {
	Experiment    string         `json:"experiment"`
	Unit          string         `json:"unit"`
	Arm           string         `json:"arm"`
	Value         jsontext.Value `json:"value"`
	PolicyVersion int32          `json:"policy_version"`
	// Counted says that the assignment is stored and that this arm is the one it counts for.
	Counted bool   `json:"counted"`
	Reason  Reason `json:"reason"`
}

// Assign gives a unit's arm in one experiment.
func (a *Allocator) Assign(ctx context.Context, p *allocation.Publication, request Request) (Answer, error) {
	if seat := a.cache.get(a.cacheKey(p, request.Unit)); seat.Held && !seat.AwaitsExposure && len(p.Testers) == 0 && int(seat.Arm) < len(p.Arms) {
		return seatedAnswer(p, request.Unit, seat), nil
	}
	answers, err := a.AssignAll(ctx, []*allocation.Publication{p}, request)
	if err != nil {
		return Answer{}, err
	}
	return answers[0], nil
}

// AssignAll gives a unit's arm in each experiment, with one commit for all that are new.
// Without Postgres it answers from the cache or the hash. Its only error is ErrOverloaded.
func (a *Allocator) AssignAll(ctx context.Context, policies []*allocation.Publication, request Request) ([]Answer, error) {
	deadline, unit := time.Now().Add(a.Patience), request.Unit
	asks := make([]storage.Ask, len(policies))
	var missed []*storage.Ask
	for i, p := range policies {
		if _, tester := p.Testers[unit]; tester || p.State == experiment.Draft || p.State == experiment.Stopped {
			continue
		}
		if asks[i].Seat = a.cache.get(a.cacheKey(p, unit)); !asks[i].Seat.Held {
			asks[i] = storage.Ask{
				Unit: unit, Experiment: p.ID, Arm: p.Pick(unit), Version: p.Version, Admit: p.Admits(unit),
				AwaitsExposure: request.AwaitExposure, FromClient: request.FromClient,
			}
			missed = append(missed, &asks[i])
		}
	}
	var commitErr error
	if len(missed) > 0 {
		if commitErr = a.seat(ctx, deadline, missed); errors.Is(commitErr, ErrOverloaded) {
			return nil, commitErr
		}
	}
	answers := make([]Answer, len(policies))
	for i, p := range policies {
		ask := &asks[i]
		forcedArm, tester := p.Testers[unit]
		switch {
		case p.State == experiment.Stopped, p.State == experiment.Draft && !tester:
			answers[i] = answer(p, unit, p.Default, NotRunning)
		case tester:
			answers[i] = answer(p, unit, forcedArm, Forced)
			// The mark keeps out an arm that the tester had before. The next request repeats it if it fails.
			_ = a.mark(ctx, deadline, request, experiment.ForcedEvent(p.Key))
		case ask.Unit != "" && commitErr != nil:
			answers[i] = a.degradedAnswer(p, unit, commitErr)
		case ask.Seat.Held:
			answers[i] = a.settle(ctx, deadline, p, request, ask.Seat)
		default:
			answers[i] = answer(p, unit, p.Default, NotAdmitted)
		}
	}
	return answers, nil
}

func (a *Allocator) seat(ctx context.Context, deadline time.Time, asks []*storage.Ask) error {
	if err := a.commits.commit(asks...); !errors.Is(err, storage.ErrContended) {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return a.Store.Assign(ctx, asks, a.Clock())
}

// settle caches a stored seat and answers from it.
func (a *Allocator) settle(ctx context.Context, deadline time.Time, p *allocation.Publication, request Request, seat storage.Seat) Answer {
	var err error
	if seat.AwaitsExposure && !request.AwaitExposure {
		// This caller is about to show the arm, and will report no exposure.
		err = a.mark(ctx, deadline, request, experiment.ExposureEvent(p.Key))
		seat.AwaitsExposure = err != nil
	}
	a.cache.put(a.cacheKey(p, request.Unit), seat)
	if int(seat.Arm) >= len(p.Arms) {
		return a.importedAnswer(ctx, deadline, p, request.Unit, seat)
	}
	seated := seatedAnswer(p, request.Unit, seat)
	if err != nil {
		a.degraded.Add(1)
		seated.Counted, seated.Reason = false, Unavailable
	}
	return seated
}

// mark stores an event that a unit has at most once.
func (a *Allocator) mark(ctx context.Context, deadline time.Time, request Request, name string) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, err := a.Store.AddEvents(ctx, []counting.Event{{Unit: request.Unit, ID: name, Name: name, Time: a.Clock(), FromClient: request.FromClient}})
	return err
}

func (a *Allocator) importedAnswer(ctx context.Context, deadline time.Time, p *allocation.Publication, unit string, seat storage.Seat) Answer {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	arm, err := a.Store.ImportedArm(ctx, p, seat.Arm)
	if err != nil {
		return a.degradedAnswer(p, unit, err)
	}
	imported := answer(p, unit, p.Default, Assigned)
	imported.Arm, imported.Value = arm.Key, arm.Value
	return imported
}

func (a *Allocator) degradedAnswer(p *allocation.Publication, unit string, cause error) Answer {
	a.degraded.Add(1)
	if !storage.Unavailable(cause) {
		a.Log.Error("cannot store an assignment", "experiment", p.Key, "error", cause)
	}
	// A paused experiment cannot tell its own units from new ones now, and must admit none.
	if !p.Admits(unit) {
		return answer(p, unit, p.Default, Unavailable)
	}
	return answer(p, unit, p.Pick(unit), Unavailable)
}

func (a *Allocator) cacheKey(p *allocation.Publication, unit string) cacheKey {
	return keyFor(unit, (p.Salt^a.snapshot.Load().cacheSeed)+uint64(p.Epoch))
}

func seatedAnswer(p *allocation.Publication, unit string, seat storage.Seat) Answer {
	switch {
	case p.State == experiment.Stopped:
		return answer(p, unit, p.Default, NotRunning)
	case p.Arms[seat.Arm].Retired:
		return answer(p, unit, p.Default, ArmRetired)
	}
	seated := answer(p, unit, seat.Arm, Assigned)
	if seat.Period > counting.DatedImport {
		seated.PolicyVersion = seat.Period
	}
	return seated
}

func answer(p *allocation.Publication, unit string, arm int32, reason Reason) Answer {
	return Answer{
		Experiment: p.Key, Unit: unit, Arm: p.Arms[arm].Key, Value: p.Arms[arm].Value,
		PolicyVersion: p.Version, Counted: reason == Assigned, Reason: reason,
	}
}
