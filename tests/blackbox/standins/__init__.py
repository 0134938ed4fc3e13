"""Stand-ins for the remote providers: their wire protocols on loopback, over real machines."""
