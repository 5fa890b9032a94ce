"""Write one static completion script for each shell. Only session ids need the program to be started."""
