"""The first stage: a call's arguments as plain values that can be a key. It sees no array."""
