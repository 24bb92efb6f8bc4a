"""Many seeds as one compiled computation. Only this package uses torch's private names."""
