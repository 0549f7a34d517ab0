"""The cascade of two-channel filters, on which every discrete transform is built."""
