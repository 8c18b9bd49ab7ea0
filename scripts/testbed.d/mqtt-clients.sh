# shellcheck shell=bash
# Mosquitto's clients, which share no code with perfrun's.

mqtt-clients_up() { apt_install mosquitto-clients; }
