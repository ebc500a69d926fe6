package wire

var ConnectAtPace = connect
