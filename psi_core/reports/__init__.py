"""What people look at: the views and charts that reports and the dashboard share, and the HTML and xlsx writers."""
