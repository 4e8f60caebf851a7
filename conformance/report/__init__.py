"""`zdnn conformance`: runs the suite on a library and reports the outcome."""
