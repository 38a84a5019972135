package storage

import (
	"time"

	"temper/internal/counting"
)

type seatKey struct {
	unit       string
	experiment int32
}

// participant is a unit in one experiment. A user and its linked ids are one unit.
type participant struct {
	unit        string
	rules       *rules
	assignments []counting.Assignment
	// links has one for each of a user's ids, and none for any other unit.
	links []link
}

func (p *participant) eachID(visit func(string)) {
	if len(p.links) == 0 {
		visit(p.unit)
	}
	for _, l := range p.links {
		visit(l.unit)
	}
}

// visible says whether a batch's rows exist, before or after the taken batches are added.
func (r *rawRows) visible(batch int64, when moment) bool {
	return !r.untallied[batch] && (when == afterTaken || !r.taken.has[batch])
}

type moment bool

const beforeTaken, afterTaken moment = false, true

// participants groups the visible assignments and links. The next call overwrites its result.
func (r *rawRows) participants(book rulebook, when moment) []participant {
	userOf, linksOf := map[string]string{}, map[string][]link{}
	for _, l := range r.links {
		// A user's link to itself may be in a later batch than a link to it.
		if l.unit == l.user || r.visible(l.batch, when) {
			userOf[l.unit], linksOf[l.user] = l.user, append(linksOf[l.user], l)
		}
	}
	all, placeOf := r.grouped[:0], map[seatKey]int{}
	for i, a := range r.assignments {
		rules := book.byID[a.Experiment]
		if rules == nil || !r.visible(a.Batch, when) {
			continue
		}
		user, linked := userOf[a.Unit]
		if !linked {
			all = append(all, participant{unit: a.Unit, rules: rules, assignments: r.assignments[i : i+1]})
		} else if at, found := placeOf[seatKey{user, a.Experiment}]; found {
			all[at].assignments = append(all[at].assignments, a)
		} else {
			placeOf[seatKey{user, a.Experiment}] = len(all)
			all = append(all, participant{user, rules, []counting.Assignment{a}, linksOf[user]})
		}
	}
	r.grouped = all
	return all
}

// judge visits the outcome of each participant, with the events that it rests on.
func (r *rawRows) judge(book rulebook, when moment, maturedThrough time.Time, visit func(*participant, []counting.Event, *counting.Outcome)) {
	var events []counting.Event
	var outcome counting.Outcome
	all := r.participants(book, when)
	for i := range all {
		p := &all[i]
		events = events[:0]
		p.eachID(func(id string) {
			for _, event := range r.eventsUnder[id] {
				if p.rules.Reads(event.Name) && r.visible(event.Batch, when) {
					events = append(events, event)
				}
			}
		})
		outcome = p.rules.Judge(p.unit, p.assignments, events, maturedThrough)
		visit(p, events, &outcome)
	}
}

// keepOnly drops the rows that bear on none of the participants.
func (r *rawRows) keepOnly(participants []participant) {
	var links []link
	assignments := r.spare[:0]
	linksKept := map[string]bool{}
	for _, p := range participants {
		if assignments = append(assignments, p.assignments...); len(p.links) > 0 && !linksKept[p.unit] {
			links, linksKept[p.unit] = append(links, p.links...), true
		}
	}
	r.links, r.assignments, r.spare = links, assignments, r.assignments
}
