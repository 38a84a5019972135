// Package robustbed holds the mathematics of robust Bayesian experimental
// design, after Abdulsamad, Iqbal, Naesseth, Matsubara and Corenflos, "Maximin
// Robust Bayesian Experimental Design" (arXiv:2603.14094).
//
// Nature may bend the assumed model by up to ρ in KL divergence. The best answer
// to the worst such bend is to raise the likelihood to a power α in (0, 1], and
// to choose the design with the most Sibson α-information. Information is in nats.
//
// This package has the beliefs, policies and comparisons of named arms. Those below
// it have the linear model, nested Monte Carlo, departures from a curve, and segments.
// None knows of experiments, storage or time, or draws random numbers but from a
// source that is passed in.
package robustbed
