The tape starts at the head
<+
