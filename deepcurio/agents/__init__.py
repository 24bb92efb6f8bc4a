"""One seed's wiring, the same for all seeds at once, and fitting those to the machine."""
