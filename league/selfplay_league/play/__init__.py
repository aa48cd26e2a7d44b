"""The one loop that training and evaluation share."""
