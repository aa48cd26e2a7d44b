"""All of Neural MMO. The layers below reach it only through its entry in `library`."""
