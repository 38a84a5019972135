package allocation

import "time"

// Report is what analysts read.
type Report struct {
	Experiment string    `json:"experiment"`
	AsOf       time.Time `json:"as_of"`
}
