package identity

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALinkCountsOnlyBetweenItsBatches(t *testing.T) {
	var links Links
	links.Add(Link{ID: "phone", User: "ann", Batch: 10, EndedBatch: 20})
	links.Add(Link{ID: "phone", User: "bob", Batch: 30})
	for asOf, want := range map[int64]string{5: "phone", 15: "ann", 25: "phone", 35: "bob", Now: "bob"} {
		assert.Equal(t, want, links.UserOf("phone", asOf), asOf)
	}
	assert.Equal(t, []string{"phone", "ann", "bob"}, links.WithAllEverLinked([]string{"phone"}))
	assert.Equal(t, []string{"ann", "phone"}, links.WithAllEverLinked([]string{"ann"}))
}

func TestAUsersIDsAreListedOnceInTheOrderOfJoining(t *testing.T) {
	var links Links
	for range 2 {
		links.Add(Link{ID: "a-late", User: "ann", Batch: 3})
		links.Add(Link{ID: "ann", User: "ann", Batch: 1})
		links.Add(Link{ID: "z-early", User: "ann", Batch: 2})
	}
	assert.Equal(t, []string{"ann", "z-early", "a-late"}, links.IDsOf("ann", Now))
}

func TestAStoredLinkOfAPlaceholderJoinsNoOne(t *testing.T) {
	var links Links
	links.Add(Link{ID: "phone", User: "undefined", Batch: 1})
	links.Add(Link{ID: "null", User: "ann", Batch: 1})
	assert.Equal(t, "phone", links.UserOf("phone", Now))
	assert.Equal(t, []string{"ann"}, links.IDsOf("ann", Now))
}
