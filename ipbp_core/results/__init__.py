"""What running a model gives. The server declares and stores these without importing torch."""
