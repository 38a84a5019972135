package main

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIntervalsCoverWhenOneArmMakesMorePeopleLogIn(t *testing.T) {
	require.NoError(t, define(false))
	rng := rand.New(rand.NewPCG(2, 2))
	result, err := measure(60, func() population { return withLogins(rng) })
	require.NoError(t, err)
	for _, metric := range result.metrics {
		assert.Greater(t, metric.coverage, 0.87, metric.kind)
		assert.Less(t, metric.leftByHistory, 0.95, metric.kind)
	}
}
