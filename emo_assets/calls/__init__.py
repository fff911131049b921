"""One call's life: looked up, foreseen, budgeted, made and stored."""
