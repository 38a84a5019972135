package model

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// InformationCurve gives what evenly spaced numbers of further units would teach about an arm.
type InformationCurve func(arm int, least, most float64, steps int) []float64

// Open lists those of the active arms that may get more than MinShare.
func (p Proposal) Open(active []int) []int {
	return slices.DeleteFunc(slices.Clone(active), func(arm int) bool { return slices.Contains(p.Harmful, arm) })
}

// Solved gives the proposal the mean split of the Gibbs policy over named arms. relevance follows the open arms, or is nil.
func (p Proposal) Solved(arms []experiment.Arm, active []int, relevance []float64, curve InformationCurve) Proposal {
	p.Split, p.Relevance = make([]float64, len(arms)), nil
	for _, arm := range active {
		p.Split[arm] = p.MinShare
	}
	if relevance != nil {
		p.Relevance = make([]float64, len(arms))
	}
	open, free := p.Open(active), max(1-float64(len(active))*p.MinShare, 0)
	weights, information := make([]float64, len(open)), make([][]float64, len(open))
	for i, arm := range open {
		weights[i], information[i] = experiment.SettingOr(arms[arm].Weight, 0), curve(arm, p.MinShare*p.Horizon, (p.MinShare+free)*p.Horizon, PolicySteps)
		if relevance != nil {
			p.Relevance[arm] = relevance[i]
			floats.Scale(relevance[i], information[i])
		}
	}
	if floats.Sum(weights) == 0 {
		weights = nil
	}
	for i, share := range robustbed.NewGibbs(information, weights, p.Lambda).MeanShare {
		p.Split[open[i]] += free * share
	}
	return p
}

// Move is the total variation between two splits: the share of the traffic that would change arms. It is 1 if their arms differ.
func Move(from, to []float64) float64 {
	if len(from) != len(to) {
		return 1
	}
	return floats.Distance(from, to, 1) / 2
}
