"""The dashboard: pages made on the server from the store alone. Whoever hosts it says who may see and do what."""
