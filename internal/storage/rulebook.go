package storage

import (
	"context"
	"errors"
	"sync"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"temper/internal/counting"
)

// rules are an experiment's, as of the batch that was drawn at its last edit.
type rules struct {
	*counting.Rules
	editBatch int64
	// kinBatch is the last editBatch among a book's experiments that read any of the same events.
	kinBatch int64
}

// rulebook holds the counting rules of a set of experiments.
type rulebook struct {
	byID     map[int32]*rules
	byMetric map[string][]*rules
	// counted holds every event name that some experiment reads.
	counted map[string]unique.Handle[string]
	// unreadable lists the experiments whose stored definition does not decode.
	unreadable []int32
}

func newRulebook(all ...*rules) rulebook {
	book := rulebook{byID: map[int32]*rules{}, byMetric: map[string][]*rules{}, counted: map[string]unique.Handle[string]{}}
	lastEdits := map[string]int64{}
	for _, rules := range all {
		for _, name := range rules.EventNames() {
			book.counted[name], lastEdits[name] = unique.Make(name), max(lastEdits[name], rules.editBatch)
		}
	}
	for _, shared := range all {
		rules := *shared
		for _, name := range rules.EventNames() {
			rules.kinBatch = max(rules.kinBatch, lastEdits[name])
		}
		book.byID[rules.ID] = &rules
		book.byMetric[rules.Metric] = append(book.byMetric[rules.Metric], &rules)
	}
	return book
}

// edition tells one state of an experiment from any other, even across a restore.
type edition struct {
	ID          int32
	Salt, Edits int64
}

// ruleCache spares a pass from decoding definitions that have not changed.
type ruleCache struct {
	mu       sync.Mutex
	editions map[edition]*rules
	book     rulebook
}

// load gives the rules of all experiments. The caller holds the tally lock, so none can change.
func (c *ruleCache) load(ctx context.Context, tx pgx.Tx) (rulebook, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var current []edition
	var e edition
	changed := false
	if err := each(ctx, tx, []any{&e.ID, &e.Salt, &e.Edits}, func() {
		current, changed = append(current, e), changed || c.editions[e] == nil
	}, `SELECT id, salt, edits FROM experiments`); err != nil {
		return rulebook{}, err
	}
	if !changed && len(current) == len(c.editions) {
		return c.book, nil
	}
	editions := make(map[edition]*rules, len(current))
	var all []*rules
	var unreadable []int32
	for _, e := range current {
		rules := c.editions[e]
		if rules == nil {
			r, err := recordByID(ctx, tx, e.ID)
			if _, undecodable := errors.AsType[*json.SemanticError](err); undecodable {
				editions[e], unreadable = nil, append(unreadable, e.ID)
				continue
			} else if err != nil {
				return rulebook{}, err
			}
			rules = r.rules()
		}
		editions[e], all = rules, append(all, rules)
	}
	c.editions, c.book = editions, newRulebook(all...)
	c.book.unreadable = unreadable
	return c.book, nil
}
