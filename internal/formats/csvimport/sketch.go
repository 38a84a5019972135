package csvimport

import (
	"cmp"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

const sketchSize = 256

// Sketch holds the distinct rows with the smallest hashes, and how often each came. Two files
// keep the same sample of the rows that they share, in whatever order they have them.
type Sketch struct {
	Sample []sampled `json:"sample"`
}

type sampled struct {
	Hash  uint32 `json:"h"`
	Count int64  `json:"n"`
}

// Add counts a row so many times.
func (s *Sketch) Add(row []byte, count int64) {
	hash := uint32(xxh3.Hash(row))
	if count == 0 || hash > s.limit() {
		return
	}
	at, found := s.find(hash)
	if !found {
		s.Sample = slices.Insert(s.Sample, at, sampled{Hash: hash})
	}
	s.Sample[at].Count += count
	s.Sample = s.Sample[:min(len(s.Sample), sketchSize)]
}

// limit is the hash up to which the sample is complete.
func (s *Sketch) limit() uint32 {
	if len(s.Sample) < sketchSize {
		return math.MaxUint32
	}
	return s.Sample[sketchSize-1].Hash
}

func (s *Sketch) find(hash uint32) (at int, found bool) {
	return slices.BinarySearchFunc(s.Sample, hash, func(e sampled, hash uint32) int { return cmp.Compare(e.Hash, hash) })
}

// upTo counts the sampled rows up to a hash, and the distinct ones among them.
func (s *Sketch) upTo(limit uint32) (rows, distinct float64) {
	for _, e := range s.Sample {
		if e.Hash <= limit {
			rows, distinct = rows+float64(e.Count), distinct+1
		}
	}
	return rows, distinct
}

// Resembles says whether two files have more rows in common than two samples from one source would.
func (s *Sketch) Resembles(other *Sketch) bool {
	limit := min(s.limit(), other.limit())
	rows, distinct := s.upTo(limit)
	otherRows, otherDistinct := other.upTo(limit)
	// Between independent files, a row's two counts differ by about the root of their sum.
	var shared, byChance float64
	for _, e := range s.Sample {
		if at, found := other.find(e.Hash); found {
			shared += float64(min(e.Count, other.Sample[at].Count))
			byChance += math.Sqrt(float64(e.Count + other.Sample[at].Count))
		}
	}
	const oneChangedRow, leastShared = 2, 10
	nearlyEqual := shared > 0 && rows+otherRows-2*shared <= max(oneChangedRow, byChance/20)
	// Rows that seldom repeat within a file do not repeat in another by chance.
	seldomRepeat := distinct >= 0.9*rows && otherDistinct >= 0.9*otherRows
	return nearlyEqual || seldomRepeat && shared >= leastShared && shared >= min(rows, otherRows)/3
}
