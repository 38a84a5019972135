package analysis

import "cmp"

// Doubts are the reasons to distrust a report that come to light only when it is read.
type Doubts struct {
	// Fault is the detail of a failing check on which a verdict would rest.
	Fault string
	// Recounting says that the figures are from before a change in how units count.
	Recounting bool
}

// distrust gives the verdict of a report that must not be acted on.
func (r *Report) distrust(doubts Doubts) (v Verdict, distrusted bool) {
	if doubts.Recounting {
		return Verdict{State: TooEarly, Summary: "Wait a moment: the stored rows are being counted again " +
			"after a change, and these figures are from before it."}, true
	}
	fault := doubts.Fault
	for _, check := range r.Failing() {
		if check.Check == sampleRatioName {
			fault = cmp.Or(fault, check.Detail)
		}
	}
	return Verdict{State: Unhealthy, Summary: "Do not act on these results. " + fault}, fault != ""
}

// Withhold is the last step of every report. If the data cannot be trusted, it takes back every finding and leaves
// the figures. Rollout stages, webhooks and pages read only what is left, so none needs a rule of its own.
func (r *Report) Withhold(doubts Doubts) {
	const notJudged = "This is not judged while the data cannot be trusted."
	verdict, distrusted := r.distrust(doubts)
	if !distrusted {
		return
	}
	r.Verdict = verdict
	withholdArms(r.Arms)
	for _, metric := range r.Secondary {
		for k := range metric.Arms {
			metric.Arms[k].undecide()
			metric.Arms[k].Harmed = false
		}
	}
	for i := range r.Segments {
		attribute := &r.Segments[i]
		attribute.Differs, attribute.Summary = false, notJudged
		for v, segment := range attribute.Values {
			withholdArms(segment.Arms)
			attribute.Values[v].Leader = nil
		}
	}
	for i, check := range r.Health {
		if check.Check == guardrailsName || check.Check == capName {
			r.Health[i] = NewCheck(check.Check, notJudged)
		}
	}
	if r.CurveReport != nil && r.BestPoint != nil {
		r.BestPoint.Summary = "No point is called the best while the data cannot be trusted."
	}
}

func withholdArms(arms []ArmReport) {
	for k := range arms {
		arms[k].undecide()
		arms[k].LiftPattern = nil
	}
}

func (r *Result) undecide() {
	if r.VersusControl != nil {
		r.VersusControl = new(Undecided)
	}
}
