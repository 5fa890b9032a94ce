"""CodeLark's rules, and the checks that fire them."""
