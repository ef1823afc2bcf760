"""What a network does when it runs free."""
