package worker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/testkit/stack"
)

func TestTalliesThatCannotBeSummedUpFailOnlyTheirExperiment(t *testing.T) {
	s := stack.New(t)
	for _, key := range []string{"damaged", "sound"} {
		create(s, key, `"segments": ["device"],`)
		s.Assign(key, "ann")
	}
	s.Work()
	// There are more labels than the tallies have slots for.
	execute(t, s, `
		INSERT INTO segment_labels SELECT id, 'device', array_fill('phone'::text, ARRAY[500]) FROM experiments WHERE key = 'damaged'
		ON CONFLICT (experiment_id, attribute) DO UPDATE SET labels = excluded.labels;
		UPDATE experiments SET edits = edits + 1`)
	assert.ErrorContains(t, s.Worker.Decide(t.Context()), "decide damaged: the analysis panicked")
	assert.False(t, workerIsOK(s, "damaged"))
	assert.True(t, workerIsOK(s, "sound"))
}
