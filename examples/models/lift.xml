<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' 'http://www.it.uu.se/research/group/darts/uppaal/flat-1_2.dtd'>
<nta>
	<declaration>// Robots share a lift, which serves them in the order of their calls.
const int N = 2;
const int RIDE = 30;
typedef int[0,N-1] robot_t;
chan call[N], leave[N];
urgent chan open[N];</declaration>
	<template>
		<name>Robot</name>
		<parameter>const robot_t id</parameter>
		<declaration>clock x;</declaration>
		<location id="id0" x="0" y="0"><name>Away</name></location>
		<location id="id1" x="200" y="0"><name>Waiting</name></location>
		<location id="id2" x="200" y="150"><name>Boarding</name><label kind="invariant">x &lt;= 5</label></location>
		<location id="id3" x="0" y="150"><name>Riding</name><label kind="invariant">x &lt;= RIDE</label></location>
		<init ref="id0"/>
		<transition><source ref="id0"/><target ref="id1"/>
			<label kind="synchronisation">call[id]!</label>
		</transition>
		<transition><source ref="id1"/><target ref="id2"/>
			<label kind="synchronisation">open[id]?</label>
			<label kind="assignment">x = 0</label>
		</transition>
		<transition><source ref="id2"/><target ref="id3"/>
			<label kind="guard">x &gt;= 2</label>
		</transition>
		<transition><source ref="id3"/><target ref="id0"/>
			<label kind="guard">x &gt;= 10</label>
			<label kind="synchronisation">leave[id]!</label>
		</transition>
	</template>
	<template>
		<name>Lift</name>
		<declaration>robot_t queue[N];
int[0,N] length;

void join(robot_t robot) {
    queue[length++] = robot;
}

void advance() {
    for (i : robot_t)
        queue[i] = i + 1 &lt; length ? queue[i + 1] : 0;
    length--;
}</declaration>
		<location id="id4" x="0" y="0"><name>Idle</name></location>
		<location id="id5" x="200" y="0"><name>Busy</name></location>
		<init ref="id4"/>
		<transition><source ref="id4"/><target ref="id4"/>
			<label kind="select">r : robot_t</label>
			<label kind="synchronisation">call[r]?</label>
			<label kind="assignment">join(r)</label>
		</transition>
		<transition><source ref="id5"/><target ref="id5"/>
			<label kind="select">r : robot_t</label>
			<label kind="synchronisation">call[r]?</label>
			<label kind="assignment">join(r)</label>
		</transition>
		<transition><source ref="id4"/><target ref="id5"/>
			<label kind="guard">length &gt; 0</label>
			<label kind="synchronisation">open[queue[0]]!</label>
		</transition>
		<transition><source ref="id5"/><target ref="id4"/>
			<label kind="synchronisation">leave[queue[0]]?</label>
			<label kind="assignment">advance()</label>
		</transition>
	</template>
	<system>system Robot, Lift;</system>
</nta>
