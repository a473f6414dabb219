//! Carries work through isolation, checks and an independent review.
