package experiment

// The arms of a stage of a rollout.
const (
	HeldBack int32 = iota
	Shipped
)

// Stage is a time in which one share of the units gets what a stopped experiment shipped, and the rest are held back.
type Stage struct {
	// Number counts a rollout's stages from 1.
	Number  int     `json:"number"`
	Percent float64 `json:"percent"`
	// Shipment says in words what was shipped.
	Shipment string `json:"shipment"`
	// Payoffs has what one conversion is worth when HeldBack and when Shipped. It is nil where all are worth the same.
	Payoffs []float64 `json:"payoffs,omitempty"`
}

// Rollout is the share of units, in percent, that get what a stopped experiment shipped.
func (d Definition) Rollout() float64 { return SettingOr(d.RolloutPercent, 100) }

// Shipment says in words what a stopped experiment ships. It is empty where that is only the control.
func (d Definition) Shipment() string {
	switch {
	case d.State != Stopped:
		return ""
	case d.ShipBySegment && d.ShippedArm != "":
		return "their segment's leader, or else " + d.ShippedArm
	case d.ShipBySegment:
		return "their segment's leader"
	case d.ShippedArm == "" || d.ShippedArm == d.ServedArms()[d.DefaultArm()].Key:
		return ""
	}
	return d.ShippedArm
}

// Stage gives the experiment that compares the units which get what was shipped with those held back, if there are both.
// It measures as this one does. Its Description is the Shipment, and its arms' weights are the percentages.
// Where there is a payoff, each arm's value is what one conversion is worth.
func (d Definition) Stage() (stage Definition, ok bool) {
	percent := d.Rollout()
	if percent == 0 || percent == 100 || d.Shipment() == "" {
		return stage, false
	}
	stage = d
	stage.Description, stage.State, stage.Goal = d.Shipment(), Running, Fixed
	stage.ShippedArm, stage.RolloutPercent, stage.Decision = "", nil, ""
	stage.TrafficPercent, stage.Group, stage.Testers, stage.Horizon = nil, nil, nil, nil
	stage.Segments, stage.Personalize, stage.ShipBySegment = nil, false, false
	stage.Model = Model{Type: d.Metrics()[0].Type, Alpha: d.Alpha, Arms: []Arm{
		HeldBack: {Key: "held_back", Weight: new(100 - percent)}, Shipped: {Key: "shipped", Weight: &percent},
	}}
	if payoff, err := d.PayoffFunc(); err == nil && d.Payoff != "" {
		points := d.Points()
		stage.Arms[HeldBack].Value, stage.Arms[Shipped].Value = mustJSON(payoff(points[d.DefaultArm()])), mustJSON(payoff(points[ArmIndex(d.ServedArms(), d.ShippedArm)]))
	}
	return stage, true
}

// StagePercent is the share of a stage's units that get what was shipped.
func (d Definition) StagePercent() float64 { return *d.Arms[Shipped].Weight }

func (d *Definition) checkRollout() error {
	switch {
	case d.State != Stopped && d.RolloutPercent != nil:
		return Invalid("rollout_percent", `is for a stopped experiment; give it with "state": "stopped", or use traffic_percent until then`)
	case d.State != Stopped && d.Decision != "":
		return Invalid("decision", `is for a stopped experiment; give it with "state": "stopped"`)
	}
	return Within("rollout_percent", d.RolloutPercent, 0, 100)
}

// checkRolloutChange refuses what would look like a gradual rollout, and be none.
func (d Definition) checkRolloutChange(next Definition, changes Changes) error {
	switch {
	case next.State != Stopped:
	case changes.firstOf("traffic_percent") != "":
		return Conflict("traffic_percent", "does nothing once an experiment is stopped; to give the shipped arm to a share of units, set rollout_percent")
	case next.Rollout() == 100 || changes.firstOf("rollout_percent") == "":
	case next.Rollout() > 0 && next.ShippedArm == "" && next.Shipment() == "":
		return Conflict("rollout_percent", "needs something to roll out; give shipped_arm too")
	case next.Rollout() > 0 && next.ControlArm() < 0:
		return next.needsControl("a rollout holds units back")
	case next.Rollout() > 0 && next.Shipment() == "":
		return Conflict("rollout_percent", "does nothing for %.100q, the control, which the other units get too; ship another arm, or leave the share at 100", next.ShippedArm)
	}
	return nil
}
