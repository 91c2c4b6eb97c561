"""Readers for Paddle's files. Protobuf and JSON stop here."""
