"""The ksweep-report command. Python boils the rows down; the scripts in assets/ draw them."""
