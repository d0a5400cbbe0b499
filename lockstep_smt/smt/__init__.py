"""Terms, SMT-LIB text and the only calls into Z3."""
